package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

const auditPolicy = `---
{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
  rules: [{level: Metadata, userGroups: ["system:serviceaccounts:` + SystemNamespace + `"]}]}`

func (c *Cluster) auditLog() string { return filepath.Join(c.fleet.Dir, c.Name+"-audit.log") }

// CheckNothingForbidden fails if the cluster has refused a request of a ServiceAccount
// of the system namespace for want of a role, or has seen none.
func (c *Cluster) CheckNothingForbidden() error {
	log, err := os.ReadFile(c.auditLog())
	if len(log) == 0 {
		return cmp.Or(err, fmt.Errorf("the audit log of cluster %s is empty", c.Name))
	}
	for line := range bytes.Lines(log) {
		var event auditv1.Event
		if json.Unmarshal(line, &event) == nil && event.Annotations["authorization.k8s.io/decision"] == "forbid" {
			return fmt.Errorf("cluster %s forbade %s to %s %s", c.Name, event.User.Username, event.Verb, event.RequestURI)
		}
	}
	return nil
}
