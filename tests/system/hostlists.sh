#!/bin/bash
# Host lists against Slurm's `scontrol show hostnames` and `show hostlist`, in both directions.
# packages: python3 slurm-client
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"

# scontrol wants a configuration, though for this it asks no daemon.
printf '%s\n' ClusterName=lab SlurmctldHost=localhost > "$scratch/slurm.conf"
SLURM_CONF=$scratch/slurm.conf python3 "$root/tests/system/support/compare_hostlists.py" "$ibdiag" "$scratch" "${2:-16}"
