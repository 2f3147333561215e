source: {kind: table, path: table.csv, label: label}
views: {kind: columns}
evaluation: {budgets: [10], draws: 2}
diagnostics: {enabled: false}
