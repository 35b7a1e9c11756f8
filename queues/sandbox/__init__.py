"""A demo federation: a real etcd and kube-apiserver, and a stand-in for Karmada's controllers."""
