# Your own verdicts, which override the pipeline's. One a line: shortcut, genuine or undecided.
#
# sent from my phone: shortcut
# exchange rate: genuine
