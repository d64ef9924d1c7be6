#pragma once

// The names beside a result file, and what the writer asks of the file system.

#include <filesystem>
#include <functional>
#include <string>

#include "base/owned.hpp"

namespace fabricmark {

/// Follows a symbolic link, since a rename would replace the link and not its file.
std::string link_target(const std::string& path);

/// Returns the full path of .NAME.SUFFIX in the folder of `path`.
std::string hidden_beside(const std::string& path, std::string_view suffix);

/// Returns where a run is saved while the result that it will replace is still at `path`.
std::string partial_path_of(const std::string& path);

/// Throws a RunError with the cause unless `result` is 0.
void check_call(int result);

/// Whether `path` still names the open file.
bool is_at(const Descriptor& file, const std::string& path);

/// Makes an empty file that is no more public than `model`, if that is open.
Descriptor create_like(const Descriptor& model, const std::string& path);

/// Gives `file` the owner, group and mode of `model`, as far as we may. The owner can always write.
void copy_permissions(const Descriptor& model, const Descriptor& file);

/// Copies an open file to `path`, which must be free. `progress` is called after each piece.
void copy_whole(const Descriptor& from, const std::string& path,
                const std::function<void()>& progress);

/// Makes a rename durable, where the file system can.
void sync_folder(const std::filesystem::path& folder);

}  // namespace fabricmark
