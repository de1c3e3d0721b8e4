<?php

declare(strict_types=1);

namespace Talario\Laravel\Facades;

use Illuminate\Container\Container;
use Illuminate\Support\Facades\Facade;
use Override;
use Talario\Laravel\Internal\ModelConfig;
use Talario\Laravel\Internal\Models;
use Talario\Laravel\Testing\TalarioFake;

/**
 * The models that config/talario.php names.
 *
 * @method static object model(string $name)
 * @method static void save(string $name, object $model)
 * @method static array<array-key, mixed> predict(string $name, \Talario\Dataset|\Talario\Tensor|iterable<mixed> $inputs, mixed ...$arguments)
 * @method static array<array-key, array<array-key, float>> predictProba(string $name, \Talario\Dataset|\Talario\Tensor|iterable<mixed> $inputs, mixed ...$arguments)
 * @method static \Talario\Tensor embed(string $name, string|\SplFileInfo|iterable<mixed> $texts)
 * @method static \Talario\Tensor embedText(string $name, string|iterable<mixed> $texts)
 * @method static array<array-key, float> rank(string $name, string $query, iterable<mixed> $documents, mixed ...$arguments)
 * @method static list<array<string, mixed>> search(string $name, string $query, mixed ...$arguments)
 * @method static array<string, mixed> answer(string $name, string $question, string $text, mixed ...$arguments)
 * @method static string generate(string $name, string|list<array{role: string, content: string}> $prompt, mixed ...$arguments)
 * @method static string transcribe(string $name, string|\SplFileInfo $audio, mixed ...$arguments)
 * @method static list<array{start: float, end: float, text: string}> segments(string $name, string|\SplFileInfo $audio, mixed ...$arguments)
 * @method static \Talario\Dataset dataset(\Illuminate\Database\Eloquent\Builder|\Illuminate\Database\Eloquent\Relations\Relation|\Illuminate\Database\Query\Builder $query, ?string $label = null, array<array-key, string> $types = [], int $chunkSize = 1000, ?string $key = null)
 * @method static void assertUsed(string $name, ?callable $callback = null)
 * @method static void assertUsedTimes(string $name, int $times)
 * @method static void assertNotUsed(string $name, ?callable $callback = null)
 * @method static void assertNothingUsed()
 */
final class Talario extends Facade
{
    /**
     * Answers in place of the models, and records their use.
     *
     * @param array<string, mixed> $answers by model: the answer to every input, a closure from an input to its answer,
     *     or an object to stand in for the model
     */
    public static function fake(array $answers = []): TalarioFake
    {
        $fake = new TalarioFake(new ModelConfig(Container::getInstance()), $answers);
        self::swap($fake);
        return $fake;
    }

    #[Override]
    protected static function getFacadeAccessor(): string
    {
        return Models::class;
    }
}
