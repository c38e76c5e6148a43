package fault

import (
	"errors"
	"strings"
	"testing"
)

func TestAnUnknownErrorIsKeptFromTheCaller(t *testing.T) {
	if got := From(errors.New("dial 10.0.0.1")); got.Code != Internal || strings.Contains(got.Message, "10.0.0.1") {
		t.Fatalf("got %+v", got)
	}
}
