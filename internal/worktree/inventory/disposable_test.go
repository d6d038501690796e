package inventory

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheManualListsWhatIsDisposable(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/review.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Concat(toolFolders, sharedFolders, disposableFiles) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/review.md does not list %s", name)
		}
	}
}
