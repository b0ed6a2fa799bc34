package proxycmd

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// command hands line to cmd.exe as it is, which Go's own quoting would not. It starts
// suspended, so that it is in its job before it has a child.
func command(ctx context.Context, line string, _ []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CmdLine:       `cmd.exe /d /s /c "` + line + `"`,
		CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED,
	}
	return cmd
}

// start starts cmd, and returns a way to kill it and all that it has started.
func start(cmd *exec.Cmd) (killAll func(), _ error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	killAll = func() { _ = windows.CloseHandle(job) }
	if err := cmd.Start(); err != nil {
		killAll()
		return nil, err
	}
	if err := runIn(job, uint32(cmd.Process.Pid)); err != nil {
		defer killAll()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return killAll, nil
}

// runIn lets a suspended process run in job, whose closing then kills it. A program
// may still ask to leave the job, as a browser does that was opened for a sign-in.
func runIn(job windows.Handle, pid uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
		windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	var pinner runtime.Pinner // the call takes the address as a number
	defer pinner.Unpin()
	pinner.Pin(&limits)
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	process, err := windows.OpenProcess(access, false, pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	// os/exec has closed the thread's handle, which ResumeThread would take.
	resume := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
	if status, _, _ := resume.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}
