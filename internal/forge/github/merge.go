package github

import (
	"context"
	"encoding/json"
	"net/http"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

// MergeMethods lists the ways to merge that a repository allows. GitHub tells none to a login that cannot write.
// A squash comes first, since a branch that requires a linear history takes it too.
func (c *Client) MergeMethods(ctx context.Context, r Repository) (methods []string, _ error) {
	allows, _, err := get[struct {
		Squash bool `json:"allow_squash_merge"`
		Merge  bool `json:"allow_merge_commit"`
		Rebase bool `json:"allow_rebase_merge"`
	}](ctx, c, r.Host, "repos/"+r.Name)
	if allows.Squash {
		methods = append(methods, "squash")
	}
	if allows.Merge {
		methods = append(methods, "merge")
	}
	if allows.Rebase {
		methods = append(methods, "rebase")
	}
	return methods, err
}

// Merge merges a pull request, provided that it is still at the commit head.
func (c *Client) Merge(ctx context.Context, l Link, head, method string) error {
	r, err := c.request(ctx, l.Host, l.path("pulls")+"/merge",
		"--method=PUT", "--raw-field=sha="+head, "--raw-field=merge_method="+method)
	if IsHidden(err) {
		return protocol.Errorf(protocol.CodeFailed, "%s does not let gh's login merge #%d", l.Host, l.Number).
			Fix("ask someone with write access")
	}
	if r == nil || r.status < http.StatusBadRequest {
		return err
	}
	var refusal struct{ Message string }
	if json.Unmarshal([]byte(r.body.String()), &refusal) != nil || refusal.Message == "" {
		return err
	}
	said := plain.Short(refusal.Message, maxSaid)
	return protocol.Errorf(protocol.CodeConflict, "%s did not merge #%d: %s", l.Host, l.Number, said)
}
