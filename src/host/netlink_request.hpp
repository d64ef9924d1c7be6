#pragma once

// One question to the kernel over netlink, and the attributes of its answer.

#include <netlink/msg.h>

#include <string_view>

#include "base/owned.hpp"

namespace fabricmark {

using NetlinkMessage = Owned<nl_msg, nlmsg_free>;

/// Begins a request whose messages have `head` before their attributes.
template <class Head>
NetlinkMessage make_request(int type, int flags, Head head) {
  NetlinkMessage request(nlmsg_alloc_simple(type, flags));
  nlmsg_append(request.get(), &head, sizeof head, NLMSG_ALIGNTO);
  return request;
}

/// Calls `take` with the attributes of each message of the answer, after its head if it takes that.
/// Returns libnl's negative error code if the kernel refuses.
template <class Head, class Take>
int ask_kernel(int protocol, const NetlinkMessage& request, Take take) {
  const auto on_message = [](nl_msg* message, void* taker) -> int {
    const nlmsghdr* header = nlmsg_hdr(message);
    const std::string_view attributes(
        reinterpret_cast<const char*>(nlmsg_attrdata(header, sizeof(Head))),
        nlmsg_attrlen(header, sizeof(Head)));
    if constexpr (std::is_invocable_v<Take, const Head&, std::string_view>) {
      (*static_cast<Take*>(taker))(*static_cast<const Head*>(nlmsg_data(header)), attributes);
    } else {
      (*static_cast<Take*>(taker))(attributes);
    }
    return NL_OK;
  };
  const Owned<nl_sock, nl_socket_free> kernel(nl_socket_alloc());
  nl_socket_modify_cb(kernel.get(), NL_CB_VALID, NL_CB_CUSTOM, on_message, &take);
  if (const int error = nl_connect(kernel.get(), protocol); error < 0) return error;
  if (const int error = nl_send_auto(kernel.get(), request.get()); error < 0) return error;
  return nl_recvmsgs_default(kernel.get());
}

inline const nlattr* find_attribute(std::string_view attributes, int type) {
  return nla_find(reinterpret_cast<const nlattr*>(attributes.data()),
                  static_cast<int>(attributes.size()), type);
}

/// An attribute that is missing has an empty payload.
inline std::string_view payload_of(const nlattr* attribute) {
  if (attribute == nullptr) return {};
  return {static_cast<const char*>(nla_data(attribute)),
          static_cast<std::size_t>(nla_len(attribute))};
}

}  // namespace fabricmark
