#!/bin/sh
# Learns with one worker in each task of a Slurm job, on as many nodes as it has:
#
#     sbatch --ntasks=64 --cpus-per-task=2 learn.sbatch banded:8 './heat 100000'
#
# If the job is preempted or runs out of time, the same command resumes from
# model.npz.journal.
#
#SBATCH --job-name=matprobe
#SBATCH --requeue
#SBATCH --open-mode=append

# SLURM_NTASKS is set only with --ntasks. SLURM_TASKS_PER_NODE always is, as in 4(x2),3.
tasks=${SLURM_NTASKS:-$(($(echo "$SLURM_TASKS_PER_NODE" | sed 's/(x\([0-9]*\))/*\1/g; s/,/+/g')))}

# A step takes all of the job's CPUs and memory on its node, and so blocks the next,
# unless it has --exact and --mem=0. Not every srun inherits --cpus-per-task.
exec matprobe learn "$1" -o model.npz --workers "$tasks" \
    --exec "srun --unbuffered --exact --mem=0 --nodes=1 --ntasks=1 --cpus-per-task=${SLURM_CPUS_PER_TASK:-1} $2"
