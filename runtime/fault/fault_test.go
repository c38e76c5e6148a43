package fault

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualHasEveryCodeWithItsStatus(t *testing.T) {
	manual, err := os.ReadFile("../../docs/calling.md")
	if err != nil {
		t.Fatal(err)
	}
	for code, status := range statuses {
		if !regexp.MustCompile(fmt.Sprintf("(?m)^\\|[^|]*`%s`[^|]*\\|[^|]*%d", code, status)).Match(manual) {
			t.Errorf("docs/calling.md has no row for %s with %d", code, status)
		}
	}
}

func TestAnUnknownErrorIsKeptFromTheCaller(t *testing.T) {
	if got := From(errors.New("dial 10.0.0.1")); got.Code != Internal || strings.Contains(got.Message, "10.0.0.1") {
		t.Fatalf("got %+v", got)
	}
}
