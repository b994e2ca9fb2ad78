//go:build !linux

package remote

func readMemory([]byte, int, uintptr) bool { return false }
