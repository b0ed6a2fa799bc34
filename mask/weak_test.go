package mask_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/mask"
)

func TestWhichSecretsAreWeak(t *testing.T) {
	for value, weak := range map[string]bool{
		"ab1!x": true, "raspberry": true, "Password": true, "deploy": true, "WEB-01": true,
		"deploy-4821": false, "hunter2": false,
	} {
		assert.Equal(t, weak, mask.NewSecret("", value).Weak("deployer", "web-01.example.com"), value)
	}
}

func TestAWeakSecretIsMaskedOnlyAsAValue(t *testing.T) {
	for _, weak := range []string{"ubuntu", "a1;c", "pi", "password", "o k"} {
		m := mask.New().WithWeak(mask.NewSecret("pw", weak))
		for _, form := range []string{
			"PASSWORD=§\n", "DB_PASSWORD=§", `{"password": "§"}`, "password: §\r\n", "run --password=§ now",
			"<password>§</password>", "sshpass -p '§' ssh",
		} {
			text, want := strings.Replace(form, "§", weak, 1), strings.Replace(form, "§", placeholder, 1)
			assert.Equal(t, want, m.String(text))
			if !strings.Contains(weak, " ") { // at a pause, white space ends a value
				assert.Equal(t, want, strings.Join(paused(t, m, strings.Split(text, "")...), ""))
			}
		}
	}
	m := mask.NewForSignIn(nil, mask.NewSecret("pw", "ubuntu"), mask.NewSecret("strong", "hunter2"))
	assert.Equal(t, "/[masked:strong]/", m.String("/hunter2/"))
	assert.Equal(t, "user:"+placeholder+"@host ftp://ubuntu:"+placeholder+"@host", m.String("user:ubuntu@host ftp://ubuntu:ubuntu@host"))
	const ordinary = "ubuntu@web:/home/ubuntu$ USER=ubuntu\nhttp://archive.ubuntu.com/ubuntu\nubuntu:x:1000\n" +
		"Failed password for ubuntu\nPASSWORD=ubuntu2\nPASSWORD=ubunt\nDB_PASSWORD=k3Jx9QpLm2\n"
	assert.Equal(t, ordinary, m.String(ordinary))
}

func TestAPauseConfirmsNoCharacterOfAWeakSecret(t *testing.T) {
	m := mask.New().WithWeak(mask.NewSecret("pw", "ab1!x"))
	for _, guess := range []string{"a", "b", "ab1", "ab2", "ab1!", "ab1!y"} {
		assert.Equal(t, []string{"PASSWORD=", guess + "\n", ""}, paused(t, m, "PASSWORD="+guess, "\n"))
	}
}
