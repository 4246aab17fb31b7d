"""The learning rules, one a file. docs/development.md shows how to add one."""

from ensemble_repro.learning.rules import adatron, gradient, hebb, perceptron

# The values of the parameter `rule`. The committee's rule comes with its model instead.
RULES = {rule.name: rule for rule in (gradient.RULE, hebb.RULE, perceptron.RULE, adatron.RULE)}
