#include "store/file_system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <vector>

#include "base/error.hpp"

namespace fabricmark {

namespace fs = std::filesystem;

std::string link_target(const std::string& path) {
  std::error_code missing;
  return fs::is_symlink(path, missing) && fs::exists(path, missing) ? fs::canonical(path).string()
                                                                    : path;
}

std::string hidden_beside(const std::string& path, std::string_view suffix) {
  const auto name = fs::path(path).filename().string().substr(0, 200);
  return fs::absolute(path).parent_path() / fmt::format(".{}.{}", name, suffix);
}

std::string partial_path_of(const std::string& path) {
  return fs::path(path).replace_filename(fs::path(path).filename().string().substr(0, 240) +
                                         ".partial");
}

void check_call(int result) {
  if (result != 0) throw RunError(errno_text(errno));
}

bool is_at(const Descriptor& file, const std::string& path) {
  struct stat ours {};
  struct stat there {};
  return fstat(file.get(), &ours) == 0 && stat(path.c_str(), &there) == 0 &&
         there.st_dev == ours.st_dev && there.st_ino == ours.st_ino;
}

Descriptor create_like(const Descriptor& model, const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, model ? 0600 : 0666));
  check_call(file ? 0 : -1);
  copy_permissions(model, file);
  return file;
}

void copy_permissions(const Descriptor& model, const Descriptor& file) {
  struct stat wanted {};
  struct stat has {};
  if (fstat(model.get(), &wanted) != 0 || fstat(file.get(), &has) != 0) return;
  const bool same_group = (has.st_uid == wanted.st_uid && has.st_gid == wanted.st_gid) ||
                          fchown(file.get(), wanted.st_uid, wanted.st_gid) == 0 ||
                          fchown(file.get(), has.st_uid, wanted.st_gid) == 0;
  const mode_t mode = (wanted.st_mode & (same_group ? 0777 : 0707)) | S_IRUSR | S_IWUSR;
  if ((has.st_mode & 0777) != mode) fchmod(file.get(), mode);
}

void copy_whole(const Descriptor& from, const std::string& path,
                const std::function<void()>& progress) {
  const Descriptor to = create_like(from, path);
  std::vector<char> piece(1 << 20);
  for (off_t copied = 0;;) {
    const auto count = pread(from.get(), piece.data(), piece.size(), copied);
    if (count == 0) return;
    const auto written = count < 0 ? count : write(to.get(), piece.data(), count);
    check_call(written < 0 ? -1 : 0);
    copied += written;
    progress();
  }
}

void sync_folder(const fs::path& folder) {
  const Descriptor directory(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory) fsync(directory.get());
}

}  // namespace fabricmark
