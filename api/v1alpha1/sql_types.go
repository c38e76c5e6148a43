package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// SQLSource is a database, and the tools that use it.
type SQLSource struct {
	// Database is a PostgreSQL database. Default: a SQLite file that belongs to
	// the server's name, and outlives the McpServer.
	// +optional
	Database *Database `json:"database,omitempty"`

	// Migrations are SQL scripts. Each runs once, in order and in a transaction.
	// Add to the end of the list; a script that has run must not change.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Migrations []string `json:"migrations,omitempty"`

	// Tools are the statements that callers may run.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +listType=map
	// +listMapKey=name
	Tools []SQLTool `json:"tools"`
}

// Database is a PostgreSQL database.
type Database struct {
	// SecretKeyRef holds its URL: `postgres://USER:PASSWORD@HOST:PORT/DATABASE`.
	SecretKeyRef SecretKeyRef `json:"secretKeyRef"`
}

// SQLTool is SQL, offered as a tool. Its result is `{"rows": [...]}`.
type SQLTool struct {
	// Name is the tool's own name, before the prefix.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	Name string `json:"name"`

	// Description tells the model what the tool does.
	// +optional
	Description string `json:"description,omitempty"`

	// InputSchema is the JSON Schema of the arguments. Default: any object.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	InputSchema *runtime.RawExtension `json:"inputSchema,omitempty"`

	// Statement is one SQL statement, or several that run in one transaction and give the last one's rows.
	// It binds `:name` from the arguments (NULL if absent), and `@caller`, `@owner` and `@grant` from the gateway.
	// +kubebuilder:validation:MinLength=1
	Statement string `json:"statement"`

	// ReadOnly has the database refuse any write by the statement, and opens the tool to REST `GET`.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
}
