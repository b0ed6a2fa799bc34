package mask_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
)

func TestASecretIsReadFromJSONButNotFromItsPlaceholder(t *testing.T) {
	secret := mask.Secret{Name: "token"}
	require.NoError(t, json.Unmarshal([]byte(`"hunter2"`), &secret))
	assert.Equal(t, mask.NewSecret("token", "hunter2"), secret)

	written, err := json.Marshal(secret)
	require.NoError(t, err)
	require.ErrorContains(t, json.Unmarshal(written, &secret), "placeholder")
}
