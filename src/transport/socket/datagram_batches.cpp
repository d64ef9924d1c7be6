#include "transport/socket/datagram_batches.hpp"

#include <netinet/in.h>
#include <netinet/udp.h>
#include <cstring>
#include "base/arithmetic.hpp"

namespace fabricmark {

std::byte* OutgoingBatch::add(std::int64_t size, bool may_join) {
  if (static_cast<std::int64_t>(used_) + size > bytes) return nullptr;
  std::byte* const place = buffer_.data() + used_;
  Train* train = count_ > 0 ? &trains_[count_ - 1] : nullptr;
  if (train == nullptr || !may_join || train->size != size || train->datagrams == 64 ||
      static_cast<std::int64_t>(train->data.iov_len) + size > largest_datagram) {
    if (count_ == most_trains) return nullptr;
    train = &trains_[count_++];
    *train = {{place, 0}, size, 0, {}};
  }
  train->data.iov_len += size;
  ++train->datagrams;
  used_ += size;
  return place;
}

std::int64_t OutgoingBatch::send(int socket) {
  for (std::size_t index = 0; index < count_; ++index) {
    Train& train = trains_[index];
    msghdr& header = headers_[index].msg_hdr = {};
    header.msg_iov = &train.data;
    header.msg_iovlen = 1;
    if (train.datagrams == 1) continue;
    header.msg_control = train.control.data();
    header.msg_controllen = train.control.size();
    cmsghdr* const control = CMSG_FIRSTHDR(&header);
    control->cmsg_len = CMSG_LEN(sizeof(std::uint16_t));
    control->cmsg_level = IPPROTO_UDP;
    control->cmsg_type = UDP_SEGMENT;
    const auto size = static_cast<std::uint16_t>(train.size);
    std::memcpy(CMSG_DATA(control), &size, sizeof size);
  }
  const int taken = sendmmsg(socket, headers_.data(), static_cast<unsigned>(count_), 0);
  std::int64_t datagrams = taken < 0 ? -1 : 0;
  for (int index = 0; index < taken; ++index) datagrams += trains_[index].datagrams;
  return datagrams;
}

IncomingBatch::IncomingBatch(std::int64_t longest_arrival) {
  // One more byte shows a datagram that is too long.
  const auto stride = round_up(longest_arrival + 1, 64);
  slots_.resize(std::min<std::int64_t>(64, bytes / stride));
  headers_.resize(slots_.size());
  filled_ = static_cast<int>(slots_.size());
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    slots_[index].data = {buffer_.data() + index * stride, static_cast<std::size_t>(stride)};
    msghdr& header = headers_[index].msg_hdr;
    header.msg_iov = &slots_[index].data;
    header.msg_iovlen = 1;
    header.msg_control = slots_[index].control.data();
  }
}

int IncomingBatch::receive(int socket) {
  for (int index = 0; index < filled_; ++index)
    headers_[index].msg_hdr.msg_controllen = slots_[index].control.size();
  return filled_ =
             recvmmsg(socket, headers_.data(), static_cast<unsigned>(headers_.size()), 0, nullptr);
}

IncomingBatch::Train IncomingBatch::train(int index) {
  const std::size_t length = headers_[index].msg_len;
  Train train{
      {static_cast<std::byte*>(slots_[index].data.iov_base), length}, length, std::nullopt, 0};
  msghdr* const header = &headers_[index].msg_hdr;
  for (cmsghdr* control = CMSG_FIRSTHDR(header); control != nullptr;
       control = CMSG_NXTHDR(header, control)) {
    const auto read = [&](auto value) {
      std::memcpy(&value, CMSG_DATA(control), sizeof value);
      return value;
    };
    if (control->cmsg_level == IPPROTO_UDP && control->cmsg_type == UDP_GRO)
      train.datagram_size = read(int{});
    if (control->cmsg_level != SOL_SOCKET) continue;
    if (control->cmsg_type == SO_RXQ_OVFL) train.drops = read(std::uint32_t{});
    if (control->cmsg_type == SCM_TIMESTAMPNS) {
      const timespec time = read(timespec{});
      train.arrived = time.tv_sec * second + time.tv_nsec;
    }
  }
  return train;
}

}  // namespace fabricmark
