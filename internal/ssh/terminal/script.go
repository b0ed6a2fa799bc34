package terminal

import (
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// A shell starts in two steps. The exec request carries a first script, which ends
// in the loader, under sudo if need be. The second is typed to the loader, so that
// it stands in no argument list, nor in sudo's log.
const (
	announce = `printf '\033]TOKEN;%s;%s\007' $$ "$(tty 2>/dev/null)"`
	loader   = `printf "\033]TOKEN?\007";s=;while IFS= read -r l&&[ "$l" ];do s=$s$l;done;eval "$s"`

	// The arguments are the user and the program. Only root has any use of runuser.
	switchUser = `
user=$1; shift
command -v sudo >/dev/null && exec sudo -k -p 'TOKEN-asks:' -H -u "$user" -- "$@"
command -v doas >/dev/null && exec doas -n -u "$user" -- "$@"
PATH=$PATH:/usr/sbin:/sbin exec runuser -u "$user" -- "$@"`

	// maxLogged is how much of a command sudo's log gets.
	maxLogged = 256
	// typedLine is a length that every system's terminal takes as one line.
	typedLine = 512
)

// The second script. It has the account's login shell read its start-up files, if
// bash cannot do so itself, and then runs $_hl_launch.
const (
	chooseShell = `
printf '\033]TOKEN!\007'
export HISTFILE=
command -v bash >/dev/null || { ` + withoutBash + `
}
case ${SHELL##*/} in
zsh | fish | ksh | mksh) exec "$SHELL" -l -i -c 'exec sh -c "$_hl_launch"' ;;
csh | tcsh) exec "$SHELL" -c 'if (-r /etc/csh.login) source /etc/csh.login
if (-r ~/.login) source ~/.login
exec sh -c "$_hl_launch"' ;;
esac
export _hl_profile=unread
eval "$_hl_launch"`

	withoutBash = `
_hl_sh=$(command -v sh)
for _hl in /etc/profile ~/.profile; do [ -r "$_hl" ] && command . "$_hl"; done
` + settings + `
set -- ${_hl_command:+-c "$_hl_command"}
unset _hl_setup _hl_launch _hl_command _hl_dir
PS1=$(printf '$ \033]TOKEN=$?\007') exec "$_hl_sh" -i "$@"`

	launchPrompt  = `unset PS1; PROMPT_COMMAND='eval "$_hl_setup"' exec bash --noprofile --norc -l -i`
	launchCommand = `unset PS1; exec bash --noprofile --norc -l -i -c 'eval "$_hl_setup"'`

	// These come after the start-up files, which may have said otherwise.
	settings = `
export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat AWS_PAGER= HISTFILE=
export SUDO_PROMPT='[sudo] password for %p: '
[ -z "${_hl_dir-}" ] || command cd "$_hl_dir" 2>/dev/null || command cd`
)

// What bash runs first. The braces have all of it parsed before a profile can
// define aliases.
const (
	setUpBash = `{
unset PROMPT_COMMAND _hl_setup _hl_launch
export -n _hl_command _hl_dir _hl_profile
if [ "${_hl_profile-}" ]; then
  [ -r /etc/profile ] && . /etc/profile
  for _hl in ~/.bash_profile ~/.bash_login ~/.profile; do [ -r "$_hl" ] && { . "$_hl"; break; }; done
fi
set +H` + settings + sudoWithoutPagers + `
if [ "$_hl_command" ]; then
  set +m
  trap : INT
  (eval "$_hl_command") # here, exit does not print "logout"
else` + noHistoryFile + pastedText + markPrompts + `
fi
}`

	// Sudo drops the pager variables, and refuses to run at all if it is told to keep
	// them where sudoers does not allow that. A last rule of ALL allows it for every
	// command. Listing the rules asks for the password only where the command would.
	sudoWithoutPagers = `
function sudo {
  local word skip= list=-l
  [ -t 1 ] && [ $# -gt 0 ] || list=
  for word; do
    case $skip$word in
    :*) skip= ;;
    -[ug] | -[EHis][ug] | --user | --group) skip=: ;;
    -n) list=${list:+-nl} ;;
    -[EHis] | -[ug]?* | --login | --shell | --user=*) ;;
    -*) list= ;;
    *) break ;;
    esac
  done
  [ -z "$list" ] || [ "${_hl_rules-}" ] || _hl_rules=$(command sudo $list) || return
  case ${list:+${_hl_rules##*$'\n'}} in
  *NOSETENV*) ;;
  *\(ALL*[\):]\ ALL) set -- --preserve-env=PAGER,GIT_PAGER,MANPAGER,SYSTEMD_PAGER "$@" ;;
  esac
  command sudo "$@"
}`

	// Many a profile saves the history at each prompt, which would now fail aloud.
	noHistoryFile = `
function history { case $* in -[anrw]) ;; *) builtin history "$@" ;; esac; }`

	// A tab with more text right behind it is no wish for completion, which would
	// garble a pasted script. Nor may the line editor break a UTF-8 character.
	pastedText = `
{
  [ "${LC_ALL-}${LC_CTYPE-}${LANG-}" ] || LC_CTYPE=C.UTF-8
  bind 'set keyseq-timeout 200'
  for _hl in 9 10 {32..126} {194..244}; do printf -v _hl '\\%o' $_hl; bind "\"\t$_hl\":\"\C-v\t$_hl\""; done
} 2>/dev/null`

	// The mark is put back before each prompt, after the profile's own commands, so
	// that it outlives a PS1 that they or a virtual environment set.
	markPrompts = `
[ "$PS1" != '\s-\v\$ ' ] || PS1='\u@\h:\w\$ '
_hl='case $PS1 in *"TOKEN=\$?\a\]") ;; *) PS1=$PS1"\[\e]TOKEN=\$?\a\]" ;; esac'
eval "$_hl"
case ${PROMPT_COMMAND[1]+several} in
several) PROMPT_COMMAND+=("$_hl") ;;
*) export PROMPT_COMMAND="${PROMPT_COMMAND-}"$'\n'"$_hl" 2>/dev/null ;;
esac`
)

// firstScript returns the POSIX sh for the exec request. With a user, the loader runs as that one.
func (m marks) firstScript(user, command string) string {
	script := remote.WatchTerminal() + "\n" + m.fill(announce) + "\n"
	if user == "" {
		return script + m.fill(loader)
	}
	words := []string{user, "sh", "-c", m.fill(loader), "hostlink-shell"}
	if command != "" {
		words = append(words, command[:min(len(command), maxLogged)])
	}
	script += "set --"
	for _, word := range words {
		script += " " + remote.Quote(word)
	}
	return script + m.fill(switchUser)
}

// secondScript returns what to type to the loader: short lines of printable ASCII,
// and an empty one.
func (m marks) secondScript(config Config) string {
	launch, dir := launchPrompt, ""
	if config.Command != "" {
		launch = launchCommand
	}
	if config.InWorkdir {
		dir = `"$PWD"`
	}
	script := "export _hl_setup=" + remote.Quote(m.fill(setUpBash)) + " _hl_launch=" + remote.Quote(launch) +
		" _hl_command=" + remote.Quote(config.Command) + " _hl_dir=" + dir
	if config.User != "" {
		script += "\ncd 2>/dev/null"
	}
	var typed strings.Builder
	for line := range slices.Chunk([]byte(remote.Portable(script+m.fill(chooseShell))), typedLine) {
		typed.Write(line)
		typed.WriteByte('\n')
	}
	return typed.String() + "\n"
}
