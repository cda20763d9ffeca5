"""How each exercise is checked, and its classic mistakes. Reading these spoils the exercises."""

from tinynli.lessons.exercises import attention, engine, practice, recurrence, speed

_ALL = [e for module in (engine, recurrence, attention, speed, practice) for e in module.EXERCISES]
EXERCISES = {e.name: e for e in sorted(_ALL, key=lambda exercise: exercise.lesson)}
