package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ContextAnnotation on a MemberCluster names the kubeconfig context that it was made for.
const ContextAnnotation = GroupName + "/context"

// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// MemberCluster is a cluster whose Services and Ingresses are watched.
type MemberCluster struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// status is computed when it is read. Writes to it are ignored.
	// +optional
	Status MemberClusterStatus `json:"status,omitempty"`
}

// MemberState says how current the knowledge of a member is.
// +enum
type MemberState string

const (
	// MemberFresh is a member that is in contact and caught up.
	MemberFresh MemberState = "Fresh"
	// MemberStale is a member whose last known data is in use.
	MemberStale MemberState = "Stale"
)

// MemberClusterStatus is what is known of a member.
type MemberClusterStatus struct {
	// state says how current the knowledge of the cluster is.
	// +optional
	State MemberState `json:"state,omitempty"`
	// region is the cluster's region.
	// +optional
	Region string `json:"region,omitempty"`
	// zones are the cluster's zones, sorted.
	// +optional
	// +listType=atomic
	Zones []string `json:"zones,omitempty"`
	// conditions holds Fresh, whose message gives the cause and the fix when it
	// is false.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +patchStrategy=merge
	// +patchMergeKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// MemberClusterList is a list of MemberCluster objects.
type MemberClusterList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`

	// items are the objects in the list.
	Items []MemberCluster `json:"items"`
}
