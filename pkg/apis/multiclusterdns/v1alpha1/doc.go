// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.kubefed.multiclusterdns.v1alpha1
// +groupName=multiclusterdns.kubefed.io

// Package v1alpha1 holds the types of the multiclusterdns.kubefed.io API.
package v1alpha1
