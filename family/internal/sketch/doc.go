// Package sketch holds what the families share of learning from random probes: the
// [Store] of pairs, the rule for its [Growth], the [Energy] of an error on held-out
// probes, and the pieces of randomized low-rank approximation.
package sketch
