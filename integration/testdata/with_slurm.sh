#!/bin/sh
# Runs a command beside a Slurm cluster of one node with four CPUs and 8000 MB,
# kept in the current folder. It needs root. The cluster has a network and
# processes of its own, so nothing else can reach it and it ends with the command.
set -eu
if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --fork --kill-child --mount-proc sh "$0" "$@"
fi

hostname localhost
ip link set lo up
# Slurm resolves no name unless there is an address besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

mkdir state spool
export SLURM_CONF="$PWD/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
END
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &

for _ in $(seq 300); do
    if [ "$(sinfo --noheader --format=%T)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.2
done
cat slurmctld.log slurmd.log >&2
exit 1
