#pragma once

#include <memory>
#include <string>

#include "base/text.hpp"
#include "model/fabric_map.hpp"

namespace fabricmark {

/// Reads the output of ibnetdiscover, iblinkinfo, ibroute, dump_fts and dump_lfts. The files may
/// come in any order, and be of several subnets. Errors are InputErrors with the path and line.
class InfinibandDumps {
 public:
  InfinibandDumps();
  ~InfinibandDumps();

  /// Takes the text that `plain_text` gives. Returns false, and keeps nothing, if it is of another
  /// format. Ask this reader first, since the others take # for a comment.
  bool add(const std::string& path, const std::string& text);
  /// The map of all the files, which is empty if there was none. A NIC's `host` and `device` are
  /// what its description says, if anything, such as mlx5_0 or HCA-1.
  FabricMap finish();
  /// What `finish` left out, in words for the user.
  const Strings& notes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fabricmark
