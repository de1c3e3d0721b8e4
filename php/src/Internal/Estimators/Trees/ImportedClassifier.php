<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Talario\Classifier;
use Talario\Estimators\TreeEnsemble;

/**
 * A `TreeEnsemble` that has classes, so that `instanceof Classifier` tells it from a regression. Saved models name it.
 *
 * @internal
 */
final class ImportedClassifier extends TreeEnsemble implements Classifier {}
