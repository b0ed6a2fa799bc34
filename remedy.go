package hostlink

// A Remedy names a setting or an action that would get past a failure. Messages
// name no flag or command, since each program has its own; a program that has
// one for a remedy adds it to what it shows.
type Remedy string

// Settings of a run. The subject is the host's id, unless a comment says otherwise.
const (
	SetServer       Remedy = "server"
	SetSignIn       Remedy = "sign_in" // a key file or a password
	SetPassword     Remedy = "password"
	SetPassphrase   Remedy = "passphrase"
	SetSudoPassword Remedy = "sudo_password"
	SetShell        Remedy = "shell"
	SetFingerprint  Remedy = "fingerprint" // the subject is the fingerprint that the server showed
	SetNetworks     Remedy = "networks"    // no subject
	SetTunnel       Remedy = "tunnel"      // no subject
	SetScratch      Remedy = "scratch"     // no subject
)

// Actions on what is kept for later runs. The subject is the server or the schedule.
const (
	SaveSignIn     Remedy = "save_sign_in"
	ListSignIns    Remedy = "list_sign_ins"
	ShowHostKeys   Remedy = "show_host_keys"
	AcceptHostKey  Remedy = "accept_host_key"
	ForgetHostKey  Remedy = "forget_host_key"
	ListSchedules  Remedy = "list_schedules"
	RemoveSchedule Remedy = "remove_schedule"
)
