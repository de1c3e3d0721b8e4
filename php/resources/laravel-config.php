<?php

declare(strict_types=1);

return [
    // Each model under the name that the facade, the jobs and the commands know it by.
    'models' => [
        // A pipeline or an estimator in a folder. With a recipe, `php artisan talario:train churn` trains it.
        // 'churn' => [
        //     'path' => storage_path('app/talario/churn'),
        //     'recipe' => App\Recipes\Churn::class,
        // ],
        //
        // A pretrained model, which `php artisan talario:download` fetches.
        // 'search' => [
        //     'class' => Talario\Pretrained\Embedder::class,
        //     'repository' => 'sentence-transformers/all-MiniLM-L6-v2',
        //     'revision' => null,
        // ],
    ],
];
