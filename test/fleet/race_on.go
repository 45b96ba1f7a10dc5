//go:build race

package fleet

func hasRaceDetector() bool { return true }
