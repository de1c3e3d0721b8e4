<?php

declare(strict_types=1);

return [
    // The models, by the names that the facade, the jobs and the commands take.
    'models' => [
        // A pipeline, an estimator or an index in a folder. With a recipe, `php artisan talario:train churn` trains it.
        // 'churn' => [
        //     'path' => storage_path('app/talario/churn'),
        //     'recipe' => App\Recipes\Churn::class,
        //     'disk' => null,   // with one such as 's3', the path lies on that disk
        // ],
        //
        // A pretrained model, which `php artisan talario:download` fetches.
        // 'search' => [
        //     'class' => Talario\Pretrained\Embedder::class,
        //     'repository' => 'sentence-transformers/all-MiniLM-L6-v2',
        //     'revision' => null,
        // ],
    ],

    // How pretrained models are downloaded. These pass on what .env says, which is not read after `config:cache`.
    // A variable of the process itself comes first.
    'hub' => [
        'HF_HOME' => env('HF_HOME'),
        'HF_HUB_CACHE' => env('HF_HUB_CACHE', env('HUGGINGFACE_HUB_CACHE')),
        'HF_HUB_OFFLINE' => env('HF_HUB_OFFLINE', env('TRANSFORMERS_OFFLINE')),
        'HF_TOKEN' => env('HF_TOKEN', env('HUGGING_FACE_HUB_TOKEN')),
        'HF_TOKEN_PATH' => env('HF_TOKEN_PATH'),
        'HF_ENDPOINT' => env('HF_ENDPOINT'),
        'HF_HUB_ETAG_TIMEOUT' => env('HF_HUB_ETAG_TIMEOUT'),
        'HF_HUB_DOWNLOAD_TIMEOUT' => env('HF_HUB_DOWNLOAD_TIMEOUT'),
        'HF_HUB_DISABLE_SYMLINKS' => env('HF_HUB_DISABLE_SYMLINKS'),
        'HF_HUB_DISABLE_IMPLICIT_TOKEN' => env('HF_HUB_DISABLE_IMPLICIT_TOKEN'),
        'HF_HUB_DISABLE_PROGRESS_BARS' => env('HF_HUB_DISABLE_PROGRESS_BARS'),
        'HTTPS_PROXY' => env('HTTPS_PROXY'),
        'ALL_PROXY' => env('ALL_PROXY'),
        'NO_PROXY' => env('NO_PROXY'),
    ],
];
