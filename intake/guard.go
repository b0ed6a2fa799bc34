package intake

// GuardProcess keeps this process's memory and environment from other processes
// of the same user: Linux then refuses them /proc and ptrace, and writes no core
// dump. Call it before any secret is read. Programs that this one starts are not
// affected, root is not stopped, and on other systems it does nothing.
func GuardProcess() error { return guardProcess() }
