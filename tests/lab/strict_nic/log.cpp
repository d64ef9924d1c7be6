// The line that STRICT_LOG gets for each queue pair.

#include "objects.hpp"

namespace strict {
namespace {

class JsonObject {
 public:
  void add(const char* name, std::int64_t number) { add_json(name, std::to_string(number)); }
  void add_text(const char* name, const std::string& text) { add_json(name, '"' + text + '"'); }
  void add_json(const char* name, const std::string& json) {
    members_.append(members_.empty() ? "\"" : ",\"").append(name).append("\":").append(json);
  }
  std::string json() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

std::uint64_t smallest_gap(const std::set<std::uint64_t>& addresses) {
  std::uint64_t smallest = 0;
  const std::uint64_t* previous = nullptr;
  for (const std::uint64_t& address : addresses) {
    if (previous != nullptr && (smallest == 0 || address - *previous < smallest)) {
      smallest = address - *previous;
    }
    previous = &address;
  }
  return smallest;
}

void add_queues(JsonObject& line, const Pair& pair) {
  const Queue& sends = own(pair.send_cq);
  const Queue& receives = own(pair.recv_cq);
  line.add_text("device", pair.context->device->name);
  line.add_text("type", pair.qp_type == IBV_QPT_RC   ? "rc"
                        : pair.qp_type == IBV_QPT_UC ? "uc"
                                                     : "ud");
  line.add("process", pair.endpoint->process);
  line.add("depth", pair.cap.max_send_wr);
  line.add("receive_depth", pair.endpoint->receives->entries.capacity());
  line.add("srq", pair.srq != nullptr);
  line.add("thread_domain", own(pair.pd).thread_domain != nullptr);
  line.add("cq_events",
           sends.events_delivered + (&receives != &sends ? receives.events_delivered.load() : 0));
}

void add_path(JsonObject& line, const Pair& pair) {
  const ibv_qp_attr& attributes = pair.endpoint->attributes;
  line.add("pkey_index", attributes.pkey_index);
  line.add("dlid", pair.address.dlid);
  line.add("global", pair.address.is_global);
  line.add("sl", pair.address.sl);
  line.add("traffic_class", pair.address.grh.traffic_class);
  line.add("flow_label", pair.address.grh.flow_label);
  line.add("hop_limit", pair.address.grh.hop_limit);
  line.add("sgid_index", pair.address.grh.sgid_index);
  line.add("mtu", pair.qp_type == IBV_QPT_UD ? port_mtu : 128U << attributes.path_mtu);
  line.add("timeout", attributes.timeout);
  line.add("retries", attributes.retry_cnt);
  line.add("rnr_retries", attributes.rnr_retry);
  line.add("reads", attributes.max_rd_atomic);
  line.add("ece", pair.endpoint->ece != Ece::unset);
}

void add_traffic(JsonObject& line, const Pair& pair) {
  // In the order of ibv_wr_opcode.
  constexpr const char* names[] = {"write", "write_imm",    "send",     "send_imm",
                                   "read",  "compare_swap", "fetch_add"};
  const Tally& tally = pair.tally;
  JsonObject operations;
  for (std::size_t opcode = 0; opcode < std::size(names); ++opcode) {
    if (tally.by_opcode[opcode] > 0) operations.add(names[opcode], tally.by_opcode[opcode]);
  }
  line.add_json("operations", operations.json());
  line.add("posted", tally.posted);
  line.add("poster", tally.poster);
  line.add("inlined", tally.inlined);
  line.add("longest_list", tally.longest_list);
  line.add("longest_unsignalled", tally.longest_unsignalled);
  line.add("bytes_posted", tally.bytes_posted);
  line.add("bytes_delivered", tally.bytes_delivered);
  line.add("bytes_received", pair.endpoint->bytes_received);
  line.add("dropped", tally.dropped);
  line.add("dropped_no_receive", tally.dropped_for_no_receive);
  line.add("rnr_waits", tally.rnr_waits);
  line.add("corrupted", tally.corrupted);
}

void add_memory(JsonObject& line, const Pair& pair) {
  const Tally& tally = pair.tally;
  line.add("slots", tally.remote_addresses.size());
  line.add("closest_slots", smallest_gap(tally.remote_addresses));
  line.add("remote_span",
           tally.remote_keys.empty() ? 0 : tally.highest_remote - tally.lowest_remote);
  line.add("remote_keys", tally.remote_keys.size());
  line.add("local_keys", tally.local_keys.size());
  line.add("first_local_key", tally.first_local_key);
  line.add("relaxed_ordering", pair.endpoint->relaxed_ordering);
}

}  // namespace

void log_pair(const Pair& pair) {
  if (knobs().log == nullptr) return;
  JsonObject line;
  add_queues(line, pair);
  add_path(line, pair);
  add_traffic(line, pair);
  add_memory(line, pair);
  const std::string text = line.json() + '\n';
  // A single write, so that the lines of several processes do not mix.
  const int file = open(knobs().log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0 || write(file, text.data(), text.size()) < 0) die(knobs().log, std::strerror(errno));
  close(file);
}

}  // namespace strict
