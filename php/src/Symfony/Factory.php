<?php

declare(strict_types=1);

namespace Talario\Symfony;

use Symfony\AI\Platform\Contract;
use Symfony\AI\Platform\Platform;
use Symfony\AI\Platform\Provider;
use Symfony\AI\Platform\ProviderInterface;
use Symfony\AI\Store\StoreInterface;
use Symfony\Contracts\EventDispatcher\EventDispatcherInterface;
use Talario\Internal\Bridge\IndexFolder;
use Talario\Internal\Bridge\Tasks;
use Talario\Symfony\Internal\AudioNormalizer;
use Talario\Symfony\Internal\ModelCatalog;
use Talario\Symfony\Internal\ModelClient;
use Talario\Symfony\Internal\ResultConverter;
use Talario\Symfony\Internal\Store;

/** Makes Talario a platform and a store of symfony/ai. */
final class Factory
{
    private function __construct() {}

    /**
     * @param array<string, array<string, ?string>> $models by name, each one's `class` in `Talario\Pretrained`, its
     *     `repository`, and any of `revision`, `file`, `quantize` and `adapter`
     */
    public static function createPlatform(array $models, ?EventDispatcherInterface $eventDispatcher = null): Platform
    {
        return new Platform([self::createProvider($models, $eventDispatcher)], eventDispatcher: $eventDispatcher);
    }

    /**
     * The same, for a platform with several providers.
     *
     * @param array<string, array<string, ?string>> $models
     * @param non-empty-string $name
     */
    public static function createProvider(
        array $models,
        ?EventDispatcherInterface $eventDispatcher = null,
        string $name = 'talario',
    ): ProviderInterface {
        $catalog = new ModelCatalog($models);
        $client = new ModelClient($catalog, new Tasks($catalog->load(...)));
        $contract = Contract::create([new AudioNormalizer()]);
        return new Provider($name, [$client], [new ResultConverter()], $catalog, $contract, $eventDispatcher);
    }

    /**
     * A `Search\Index` that is saved in a folder. The store is also a `ManagedStoreInterface`.
     *
     * @param string $embedder the repository of the model that makes the vectors
     * @param ?string $revision a branch, a tag or a commit of it on the hub
     */
    public static function createStore(string $dir, string $embedder, ?string $revision = null): StoreInterface
    {
        return new Store(new IndexFolder($dir, $embedder, $revision));
    }
}
