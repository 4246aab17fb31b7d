"""Students of one unit under any rule and any schedule, integrated at N = ∞."""
