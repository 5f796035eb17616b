package spec

// An App is a unit of deployment: what it renders from, and where it goes.
type App struct {
	Name      string
	Path      string // what to show for it: a directory, or the file that declares it
	Cluster   string
	Namespace string // for the objects that name none
	Sources   []Source
}
