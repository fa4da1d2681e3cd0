package guard

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// jobObject holds this process and all its descendants. Windows kills them
// when the handle closes, which is when this process ends, however it does.
var jobObject windows.Handle

func adoptOrphans() (err error) {
	if jobObject != 0 { // from an earlier command
		return nil
	}
	jobObject, err = windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(jobObject, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(jobObject, windows.CurrentProcess())
}

// descendants lists the job's other processes. If there are too many for one
// listing, the sweep's later rounds find the rest.
func descendants() []uint32 {
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		_, count uint32
		pids     [1024]uintptr
	}
	_ = windows.QueryInformationJobObject(jobObject, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	var pids []uint32
	for _, pid := range list.pids[:list.count] {
		if int(pid) != os.Getpid() {
			pids = append(pids, uint32(pid))
		}
	}
	return pids
}

func gone(int) bool { return len(descendants()) == 0 }

// terminate kills, as Windows has no TERM.
func terminate(group int, _ time.Time) { kill(group) }

func kill(int) (reached bool) {
	for _, pid := range descendants() {
		if h, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, pid); err == nil {
			reached = windows.TerminateProcess(h, uint32(codeKilled)) == nil || reached
			_ = windows.CloseHandle(h)
		}
	}
	return reached
}
