//! Gives up what a script does not need, as far as the platform allows.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod seccomp;

use std::io;

#[cfg(unix)]
use rustix::process::{self, Resource, Rlimit};

/// Elsewhere than on Linux, an orphan ends at its next frame or at its limit of processor time.
pub(crate) fn die_with_parent() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    process::set_parent_process_death_signal(Some(process::Signal::KILL))?;
    Ok(())
}

#[cfg(not(unix))]
pub(crate) fn drop_rights(_memory_bytes: usize, _cpu_seconds: u64) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn drop_rights(memory_bytes: usize, cpu_seconds: u64) -> io::Result<()> {
    // The app's own requests come first. A sandbox around the app may forbid even this.
    let _ = process::nice(10);
    #[cfg(target_os = "linux")]
    let _ = leave_one_core();
    // The soft limit's signal tells the runtime why the process ended.
    lower(Resource::Cpu, cpu_seconds, cpu_seconds.saturating_add(1))?;
    for resource in [Resource::Core, Resource::Nofile, Resource::Nproc] {
        lower(resource, 0, 0)?;
    }
    #[cfg(target_os = "linux")]
    {
        // The engine counts its own memory. This also holds the program, a frame on its way in or
        // out, and an engine that has been subverted.
        let address_space = (memory_bytes as u64).saturating_mul(3).saturating_add(64 << 20);
        lower(Resource::As, address_space, address_space)?;
        // A crash handler that reads dumps from a pipe would get the caller's data despite `Core`.
        process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable)?;
    }
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    seccomp::apply()?;
    Ok(())
}

/// Whatever its priority, a process that has a core keeps it for some milliseconds. All scripts
/// avoid the same one, so a request always finds a core with no script on it.
#[cfg(target_os = "linux")]
fn leave_one_core() -> io::Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let mut cores = sched_getaffinity(None)?;
    if cores.count() > 1
        && let Some(first) = (0..CpuSet::MAX_CPU).find(|core| cores.is_set(*core))
    {
        cores.unset(first);
        sched_setaffinity(None, &cores)?;
    }
    Ok(())
}

/// A limit that is lower already stays as it is.
#[cfg(unix)]
fn lower(resource: Resource, soft: u64, hard: u64) -> io::Result<()> {
    let ceiling = process::getrlimit(resource).maximum.unwrap_or(u64::MAX);
    let limit = Rlimit { current: Some(soft.min(ceiling)), maximum: Some(hard.min(ceiling)) };
    Ok(process::setrlimit(resource, limit)?)
}
