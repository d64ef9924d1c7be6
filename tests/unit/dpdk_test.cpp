#include <rapidcheck.h>

#include "support.hpp"
#include "transport/dpdk/drop_shares.hpp"
#include "transport/dpdk/frames.hpp"

namespace fabricmark::dpdk_test {
namespace {

/// RFC 1071, a pair of bytes at a time.
unsigned textbook_sum(const std::vector<std::byte>& bytes) {
  unsigned sum = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at)
    sum += std::to_integer<unsigned>(bytes[at]) << (at % 2 == 0 ? 8 : 0);
  while (sum > 0xffff) sum = (sum >> 16) + (sum & 0xffff);
  return sum;
}

std::vector<std::byte> frame_of(const std::vector<std::uint8_t>& body, Stamp stamp,
                                std::uint16_t port) {
  const FrameWriter writer({2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 2},
                           {*parse_address("198.18.1.1"), port},
                           {*parse_address("198.18.255.254"), 65535}, 0xb8);
  std::vector<std::byte> frame(frame_head_bytes);
  const auto bytes = std::as_bytes(std::span(body));
  frame.insert(frame.end(), bytes.begin(), bytes.end());
  writer.write(frame.data(), udp_stamp_size + std::ssize(body), stamp, WordSum::of(bytes));
  return frame;
}

TEST(Frames, HaveChecksumsThatHoldForAnyBody) {
  EXPECT_TRUE(rc::check(
      [](const std::vector<std::uint8_t>& body, std::uint32_t sequence, std::uint16_t port) {
        const auto frame = frame_of(body, {sequence, ~sequence / 3}, port);
        RC_ASSERT(textbook_sum({&frame[14], &frame[34]}) == 0xffffU);
        std::vector<std::byte> covered{std::byte{0}, std::byte{17}, frame[38], frame[39]};
        covered.insert(covered.end(), frame.begin() + 26, frame.end());
        RC_ASSERT(textbook_sum(covered) == 0xffffU);
      }));
}

TEST(Frames, OfFillerNeedNoPassOverTheirBody) {
  for (const std::size_t count : {0, 1, 2, 7, 8963}) {
    const std::vector filler(count, std::byte{0xa5});
    EXPECT_EQ(WordSum::of_repeated(0xa5, std::ssize(filler)).folded(),
              WordSum::of(filler).folded());
  }
}

TEST(Frames, ThatArePaddedKeepTheirSizeAndThoseCutShortOrInFragmentsAreNotOurs) {
  FrameHead head{};
  std::memcpy(&head, frame_of({1, 2}, {}, 9).data(), sizeof head);
  EXPECT_EQ(message_size_in(head, 60), 10);
  EXPECT_EQ(message_size_in(head, 51), -1);
  head.fragment = htons(0x2000);
  EXPECT_EQ(message_size_in(head, 60), -1);
}

TEST(DropShares, DoNotHideOneLanesLossOnTheWayNorGiveItToAnother) {
  // Both sent 10,000. The first lost 1,000 on the way, and the queue then dropped 1% of what came.
  EXPECT_THAT(share_drops(190, {{8910, 10000}, {9900, 10000}}), ElementsAre(90, 100));
}

TEST(DropShares, GoToTheLanesThatLostPackets) {
  EXPECT_THAT(share_drops(50, {{1000, 1000}, {950, 1000}}), ElementsAre(0, 50));
  EXPECT_THAT(share_drops(0, {{900, 1000}}), ElementsAre(0));
  EXPECT_THAT(share_drops(70, {{950, 1000}}), ElementsAre(50));
}

TEST(DropShares, LeaveTheLossOfACutLaneToTheNetwork) {
  EXPECT_THAT(share_drops(1904, {{0, 2000}, {1000, 2000}, {1096, 2000}}),
              ElementsAre(0, 1000, 904));
}

}  // namespace
}  // namespace fabricmark::dpdk_test
