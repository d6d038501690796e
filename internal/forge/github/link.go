package github

import (
	"path"
	"strconv"
	"strings"

	"rcd/internal/base/pattern"
)

// maxAddress bounds a link that is kept and shown.
const maxAddress = 500

// A Repository is one on some host. Its name is OWNER/PROJECT.
type Repository struct{ Host, Name string }

// Is ignores letter case, as GitHub does.
func (r Repository) Is(other Repository) bool {
	return strings.EqualFold(r.Host, other.Host) && strings.EqualFold(r.Name, other.Name)
}

// Address returns the repository's page.
func (r Repository) Address() string { return "https://" + r.Host + "/" + r.Name }

// A Link names an issue or a pull request. The two share one series of numbers.
type Link struct {
	Repository
	Number int
}

// linkPattern also takes the address of a tab or a comment on the page.
var linkPattern = pattern.Lazy(
	`(?i)^(?:https?://)?(?:www\.)?(\w[\w.-]*)/([\w-]+/[\w.-]+)/(?:pull|issues)/([1-9]\d{0,8})(?:[/?#].*)?$`)

// ParseLink reads the address of an issue or a pull request.
func ParseLink(address string) (_ Link, ok bool) {
	parts := linkPattern().FindStringSubmatch(address)
	if parts == nil || len(address) > maxAddress {
		return Link{}, false
	}
	if project := path.Base(parts[2]); project == "." || project == ".." { // it would lead elsewhere in the API
		return Link{}, false
	}
	number, err := strconv.Atoi(parts[3])
	return Link{Repository{parts[1], parts[2]}, number}, err == nil
}

// WebAddress returns text if a browser may be sent there, and otherwise "".
func WebAddress(text string) string {
	isWeb := strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
	if !isWeb || len(text) > maxAddress {
		return ""
	}
	return text
}

// PullAddress returns the page of the pull request that l names.
func (l Link) PullAddress() string {
	return l.Address() + "/pull/" + strconv.Itoa(l.Number)
}
