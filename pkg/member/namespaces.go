package member

import (
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcdns/mcdns/pkg/records"
)

// newNamespaceStream follows the labels of the host's namespaces. It always runs,
// so that a Domain's new selector does not find them unknown.
func (s *Set) newNamespaceStream() stream[*corev1.Namespace, *corev1.NamespaceList, map[string]string] {
	slim := func(namespace *corev1.Namespace) (map[string]string, bool) { return namespace.Labels, true }
	labels := newTable(new(sync.RWMutex), inputOf[map[string]string](records.InputNamespace))
	namespaces := newStream(s.newFeed(), "namespaces", s.host.client.CoreV1().Namespaces(), slim, labels)
	namespaces.changedByList = []records.Input{{Kind: records.InputRules}}
	return namespaces
}

// NamespaceLabels returns false until the host's namespaces have been listed.
func (s *Set) NamespaceLabels(name string) (map[string]string, bool) {
	listed := s.namespaces.table.isListed()
	labels, _ := s.namespaces.table.get(objectKey{Name: name})
	return labels, listed
}
