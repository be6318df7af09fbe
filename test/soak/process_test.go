package soak_test

import (
	"time"

	"github.com/prometheus/procfs"
)

// processes has the running processes by their parent's id. It is empty where there is no /proc.
type processes map[int][]procfs.ProcStat

func readProcesses() processes {
	byParent := processes{}
	all, _ := procfs.AllProcs()
	for _, process := range all {
		// One may have ended since it was listed.
		if stat, err := process.Stat(); err == nil {
			byParent[stat.PPID] = append(byParent[stat.PPID], stat)
		}
	}
	return byParent
}

// cpuUnder returns the CPU time of the programs that a process runs, with all that they have started.
func (p processes) cpuUnder(pid int) (cpu time.Duration) {
	for _, child := range p[pid] {
		cpu += cpuOf(child) + p.cpuUnder(child.PID)
	}
	return cpu
}

// cpuOf includes the children that have ended.
func cpuOf(stat procfs.ProcStat) time.Duration {
	const tick = 10 * time.Millisecond
	return time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
}

// cpuUsed returns the CPU time of the test and of all that it has started.
func cpuUsed() time.Duration {
	self, err := procfs.Self()
	if err != nil {
		return 0
	}
	stat, _ := self.Stat()
	return cpuOf(stat) + readProcesses().cpuUnder(self.PID)
}
