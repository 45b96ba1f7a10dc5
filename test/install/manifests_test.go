package install

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcdns/mcdns/pkg/cli/join"
	"github.com/mcdns/mcdns/test/fleet"
)

func asJSON(t *testing.T, manifests fleet.Manifests, err error) map[string]string {
	fleet.Require(t, err)
	converted := map[string]string{}
	for key, document := range manifests {
		data, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		converted[key] = string(data)
	}
	return converted
}

func TestTheChartAndTheBaseAreInStep(t *testing.T) {
	t.Parallel()
	for component, value := range map[string]string{
		"": "", "without-apiservice": "apiService.create=false", "name-server": "nameServer.enabled=true",
		"cert-manager": "tls.source=cert-manager", "service-monitor": "serviceMonitor.enabled=true",
	} {
		manifests, err := rig.Kustomize(t.Context(), "base", strings.Fields(component)...)
		base := asJSON(t, manifests, err)
		manifests, err = rig.Chart(t.Context(), "--set="+value)
		assert.Equal(t, base, asJSON(t, manifests, err), component)
		for key, object := range base {
			assert.NotRegexp(t, "^(Namespace|CustomResourceDefinition|Secret)/", key)
			assert.NotContains(t, object, "insecureSkip")
		}
	}
}

func TestValues(t *testing.T) {
	t.Parallel()
	manifests, err := rig.Chart(t.Context(), "--set=hostNetwork=true,priorityClassName=system-cluster-critical,namespace=dns",
		"--set=store=etcd,etcd.servers={https://a:2379,https://b:2379},etcd.tlsSecret=etcd,args={--dry-run},providerFiles.api-key=x")
	fleet.Require(t, err)
	var deployment appsv1.Deployment
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifests["Deployment/mcdns"]), &deployment))
	pod := deployment.Spec.Template.Spec
	assert.True(t, pod.HostNetwork)
	assert.Equal(t, "system-cluster-critical", pod.PriorityClassName)
	assert.Subset(t, pod.Containers[0].Args, []string{"--secure-port=10350", "--store=etcd", "--etcd-servers=https://a:2379,https://b:2379", "--dry-run"})
	assert.Contains(t, manifests["Secret/mcdns-provider"], "eA==")
	assert.NotContains(t, manifests.String(), system)
	assert.NotContains(t, manifests.String(), "entries")

	for value, complaint := range map[string]string{
		"hostnetwork=true": "hostnetwork", "store=embedded": "store", "store=etcd": "needs etcd.servers",
		"hostNetwork=true,port=10250": "kubelet", "tls.source=secret": "needs tls.ca",
	} {
		_, err := rig.Chart(t.Context(), "--set="+value)
		require.ErrorContains(t, err, complaint)
	}
}

// Only the presence of these kinds is real: the operators' own schemas are not at hand.
func stubCRDs(group, version string, kinds ...string) (manifests string) {
	for _, kind := range kinds {
		manifests += fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
 metadata: {name: %[4]ss.%[1]s, annotations: {api-approved.kubernetes.io: unapproved}},
 spec: {group: %[1]s, scope: Namespaced, names: {kind: %[3]s, plural: %[4]ss}, versions: [{name: %[2]s, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, group, version, kind, strings.ToLower(kind))
	}
	return manifests
}

func applyCRDs(t *testing.T, c *fleet.Cluster, manifests string) {
	require.NoError(t, c.Apply(t.Context(), manifests))
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		_, err := c.KubectlWithInput(t.Context(), manifests, "wait", "--for=condition=Established", "-f", "-")
		assert.NoError(collect, err)
	}, patience, poll)
}

func TestEveryComponentAppliesAndIsRestricted(t *testing.T) {
	t.Parallel()
	ctx, host := t.Context(), rig.Host
	applyCRDs(t, host, stubCRDs("cert-manager.io", "v1", "Issuer", "Certificate")+stubCRDs("monitoring.coreos.com", "v1", "ServiceMonitor", "PrometheusRule"))
	_, err := host.Kubectl(ctx, "label", "namespace", system, "pod-security.kubernetes.io/warn=restricted")
	require.NoError(t, err)
	components, err := os.ReadDir(rig.Artifact("components"))
	require.NoError(t, err)
	for _, component := range components {
		manifests, err := rig.Kustomize(ctx, "base", component.Name())
		require.NoError(t, err)
		require.NoError(t, host.Apply(ctx, manifests.String(), "--dry-run=server", "--warnings-as-errors"), component.Name())
	}
	manifests, err := rig.Chart(ctx, "--set=hostNetwork=true")
	fleet.Require(t, err)
	require.ErrorContains(t, host.Apply(ctx, manifests.String(), "--dry-run=server", "--warnings-as-errors"), "would violate PodSecurity")
}

func TestJoinGivesTheShippedRole(t *testing.T) {
	t.Parallel()
	role, err := europe.Client.RbacV1().ClusterRoles().Get(t.Context(), "mcdns:member", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, role.Rules, join.MemberRules())
}

func TestAlertsFire(t *testing.T) {
	t.Parallel()
	promtool, err := fleet.Program("promtool")
	fleet.Require(t, err)
	out, err := exec.CommandContext(t.Context(), promtool, "test", "rules", "testdata/alerts.yaml").CombinedOutput()
	require.NoError(t, err, string(out))
}
