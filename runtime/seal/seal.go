// Package seal lets a client hold state for the gateway, so that any replica can
// go on where another left off. The client can neither read nor change it.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"strings"
)

// KeySize is the length of a key.
const KeySize = 32

// Sealer seals under the key that a tenant's replicas share.
type Sealer struct{ aead cipher.AEAD }

// New returns a sealer for a key.
func New(key []byte) (*Sealer, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Sealer{aead}, err
}

// Seal returns state as visible ASCII. It opens only with the same bindings,
// such as its purpose and its caller, none of which may hold a NUL.
func (s *Sealer) Seal(state []byte, bindings ...string) string {
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, state, join(bindings)))
}

// Open undoes Seal. It reports false for anything that Seal did not return for these bindings.
func (s *Sealer) Open(text string, bindings ...string) ([]byte, bool) {
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || strings.ContainsAny(text, "\r\n") { // the decoder skips those
		return nil, false
	}
	state, err := s.aead.Open(nil, nil, sealed, join(bindings))
	return state, err == nil
}

func join(bindings []string) []byte { return []byte(strings.Join(bindings, "\x00")) }
