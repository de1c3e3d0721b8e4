//! What started this process, as its environment shows.

use talario_core::{Result, bail};

/// One of the processes that a launcher has started.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    /// How many they are, if the launcher says so.
    pub size: Option<usize>,
    /// Whether `mpirun` may have bound it to one core without being asked to, as it does for one or two processes.
    pub is_bound_by_default: bool,
}

/// Variables of launchers that Open MPI cannot work under.
const FOREIGN: [(&str, &str); 5] = [
    ("MPI_LOCALNRANKS", "the launcher of MPICH or Intel MPI"),
    ("MV2_COMM_WORLD_SIZE", "MVAPICH's launcher"),
    ("MPIRUN_NPROCS", "MVAPICH's launcher"),
    ("PALS_RANKID", "Cray's launcher"),
    ("TORCHELASTIC_RUN_ID", "torchrun"),
];

/// Open MPI 4 passes on the options that choose a binding. Open MPI 5 does not.
const BINDING_OPTIONS: [&str; 4] = [
    "OMPI_MCA_hwloc_base_binding_policy",
    "OMPI_MCA_hwloc_base_cpu_set",
    "OMPI_MCA_orte_rankfile",
    "OMPI_MCA_rmaps_base_mapping_policy",
];

impl Launch {
    pub fn detect() -> Result<Option<Self>> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let has = |name: &str| variable(name).is_some();
        let number = |name| variable(name).and_then(|text| text.parse::<usize>().ok());
        // A launcher may itself run under Slurm, so Slurm's variables count last.
        if has("OMPI_COMM_WORLD_SIZE") {
            let size = number("OMPI_COMM_WORLD_SIZE");
            let is_bound_by_default = size.is_some_and(|size| size <= 2) && !BINDING_OPTIONS.into_iter().any(has);
            return Ok(Some(Self { size, is_bound_by_default }));
        }
        let refuse = |launcher: &str, name: &str| {
            bail!(Device, "this process was started by {launcher} ({name} is set); use Open MPI's mpirun, or srun")
        };
        if let Some((name, launcher)) = FOREIGN.into_iter().find(|(name, _)| has(name)) {
            return refuse(launcher, name);
        }
        // A batch script has SLURM_NTASKS too, but is one process. And srun with one task is how any program is run.
        match (number("SLURM_STEP_NUM_TASKS"), has("PMIX_RANK")) {
            (Some(1), _) if number("PMI_SIZE").is_none_or(|size| size == 1) => Ok(None),
            (size, true) => Ok(Some(Self { size, is_bound_by_default: false })),
            (Some(tasks @ 2..), false) => {
                bail!(Device, "srun has started {tasks} tasks, which cannot find each other; give it --mpi=pmix")
            }
            _ if has("PMI_SIZE") || has("PMI_RANK") => refuse("another MPI's launcher", "PMI_SIZE or PMI_RANK"),
            _ => Ok(None),
        }
    }
}

/// This process's number among those that a launcher has started on its host.
pub fn local_rank() -> usize {
    let number = |name| std::env::var(name).ok()?.parse().ok();
    ["OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"].into_iter().find_map(number).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(variables: &str) -> Result<Option<Launch>> {
        let value = |name: &str| variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        Launch::from_variables(|name| value(name).map(str::to_owned))
    }

    #[test]
    fn a_lone_process_has_no_launcher() {
        for variables in ["", "SLURM_NTASKS=4 SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMI_SIZE=1"] {
            assert_eq!(detect(variables).unwrap(), None, "{variables}");
        }
    }

    #[test]
    fn mpirun_and_srun_give_the_size() {
        for (variables, size, is_bound_by_default) in [
            ("OMPI_COMM_WORLD_SIZE=2", Some(2), true),
            ("OMPI_COMM_WORLD_SIZE=2 OMPI_MCA_hwloc_base_binding_policy=core", Some(2), false),
            ("OMPI_COMM_WORLD_SIZE=16 SLURM_STEP_NUM_TASKS=1", Some(16), false),
            ("SLURM_STEP_NUM_TASKS=8 PMIX_RANK=3", Some(8), false),
            ("PMIX_RANK=3", None, false),
        ] {
            assert_eq!(detect(variables).unwrap(), Some(Launch { size, is_bound_by_default }), "{variables}");
        }
    }

    #[test]
    fn other_launchers_are_refused() {
        for (variables, cause) in [
            ("PMI_SIZE=4 MPI_LOCALNRANKS=4 SLURM_STEP_NUM_TASKS=1", "MPICH"),
            ("PMI_SIZE=4 SLURM_STEP_NUM_TASKS=1", "another MPI"),
            ("PMI_RANK=0", "another MPI"),
            ("SLURM_STEP_NUM_TASKS=4", "--mpi=pmix"),
            ("SLURM_STEP_NUM_TASKS=4 PMI_SIZE=4", "--mpi=pmix"),
            ("TORCHELASTIC_RUN_ID=none", "torchrun"),
        ] {
            assert!(detect(variables).unwrap_err().to_string().contains(cause), "{variables}");
        }
    }
}
