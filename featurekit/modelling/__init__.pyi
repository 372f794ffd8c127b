from .evaluation import evaluate as evaluate
from .ranking import rank_average as rank_average
from .ranking import ranks as ranks
from .thresholds import best_f1_threshold as best_f1_threshold
from .thresholds import robust_rank_threshold as robust_rank_threshold
