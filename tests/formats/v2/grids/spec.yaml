source: {kind: table, path: ../data/table.csv}
views: {kind: columns}
evaluation: {budgets: [10], draws: 2}
diagnostics: {enabled: false}
