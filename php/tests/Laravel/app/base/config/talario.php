<?php

declare(strict_types=1);

use Talario\Pretrained\Embedder;
use Talario\Pretrained\TextClassifier;

return [
    'models' => [
        'churn' => ['path' => storage_path('churn'), 'recipe' => App\ChurnRecipe::class],
        'spend' => ['path' => 'storage/spend', 'recipe' => App\SpendRecipe::class],
        'search' => ['class' => Embedder::class, 'repository' => base_path('published/embedder')],
        'mood' => ['class' => TextClassifier::class, 'repository' => base_path('published/distilbert')],
    ],
];
