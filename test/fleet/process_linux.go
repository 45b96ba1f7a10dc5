package fleet

import "syscall"

// childAttributes keeps Ctrl-C from the children, which are stopped in order,
// and has them killed if this process is.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
