#include "settings/field.hpp"

namespace fabricmark {

std::vector<Setting> launch_settings() {
  return {
      {.name = "host_file",
       .field = field<&RunSettings::host_file>(),
       .aliases = {"hostfile"},
       .help = "A file that lists the hosts, in place of hosts."},
      {.name = "exclude",
       .field = field<&RunSettings::exclude>(),
       .kind = Kind::names,
       .help = "Hosts to leave out on purpose."},
      {.name = "absent",
       .field = field<&RunSettings::absent>(),
       .kind = Kind::mapping,
       .help = "What is expected but has no rank, as HOST=CAUSE or HOST:DEVICE=CAUSE; each fails "
               "the run. A run that launches itself fills this in."},
      {.name = "unconfirmed",
       .field = field<&RunSettings::unconfirmed>(),
       .kind = Kind::names,
       .help = "Hosts in absent that are not known to be dead, as after a refused login; they are "
               "not cleared, and not drained. A run that launches itself fills this in."},
      {.name = "launcher",
       .field = field<&RunSettings::launcher>(),
       .default_text = "auto",
       .help = "What starts the ranks: mpirun, srun, or the path of one; auto is srun in a Slurm "
               "job if it has PMIx, and else mpirun."},
      {.name = "launcher_args",
       .field = field<&RunSettings::launcher_args>(),
       .help = "More arguments for the launcher, split at blanks outside quotes."},
      {.name = "launch_timeout",
       .field = field<&RunSettings::launch_timeout>(),
       .kind = Kind::duration,
       .default_text = "60s",
       .least = second,
       .most = 3600 * second,
       .help = "A host that does not answer for this long is unreachable. All ranks together get "
               "five times as long to start."},
      {.name = "resume",
       .field = field<&RunSettings::resume>(),
       .help = "Continue the run in the result file, or begin it if there is no such file."},
  };
}

std::vector<Setting> soak_settings() {
  return {
      {.name = "soak",
       .field = field<&WindowSettings::soak>(),
       .kind = Kind::duration,
       .default_text = "0s",
       .most = 60 * 24 * (3600 * second),
       .help = "Run windows until they add up to this time, judge each by itself, and record "
               "outages; 0 is no soak."},
  };
}

}  // namespace fabricmark
