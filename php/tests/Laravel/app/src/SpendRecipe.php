<?php

declare(strict_types=1);

namespace App;

use Talario\Dataset;
use Talario\Estimator;
use Talario\Estimators\ModuleRegressor;
use Talario\Laravel\Facades\Talario;
use Talario\Laravel\Recipe;
use Talario\NN\BatchNorm1d;
use Talario\NN\Dropout;
use Talario\NN\Linear;
use Talario\NN\Sequential;

/** It has no seed, and draws its rows' order, its weights and its dropout. */
final class SpendRecipe implements Recipe
{
    public function dataset(): Dataset
    {
        return Talario::dataset(Customer::select('visits', 'spend'), label: 'spend')->shuffle()->materialize();
    }

    public function estimator(): Estimator
    {
        $module = new Sequential(new BatchNorm1d(1), new Linear(1, 8), new Dropout(0.2), new Linear(8, 1));
        return new ModuleRegressor($module, batchSize: 30, learningRateInit: 0.05, maxIter: 8);
    }
}
