"""The tasks of an experiment. Each takes and returns references to the store."""

from pretextlab.steps import comparison, data, learning, publishing, scoring, study, summary
from pretextlab.tasks.policy import step_task

ingest = step_task(data.ingest)
select_labels = step_task(data.select_labels)
fit_view = step_task(data.fit_view)
pair = step_task(data.pair)
learn = step_task(learning.learn)
embed = step_task(learning.embed)
diagnose = step_task(scoring.diagnose)
evaluate = step_task(scoring.evaluate)
train_network = step_task(scoring.train_network)
simulate = step_task(study.simulate)
summarise = step_task(summary.summarise)
summarise_unlabelled = step_task(summary.summarise_unlabelled)
draw_figures = step_task(publishing.draw_figures)
publish = step_task(publishing.publish)
compare = step_task(comparison.compare)
