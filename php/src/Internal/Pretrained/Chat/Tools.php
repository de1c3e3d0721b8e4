<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\ChatJson;
use Talario\Internal\Support\Show;

/**
 * The functions that a model may call.
 *
 * @internal
 */
final class Tools
{
    /** Templates write a name into the prompt without quoting it. */
    public const NAME = '[A-Za-z0-9_.-]{1,128}';

    private const KEYS = ['name', 'description', 'parameters', 'return', 'strict', 'type'];

    /** @var list<array{type: string, function: array{name: string, ...}}> In the shape that chat templates read. */
    public array $definitions = [];

    /** @var array<array-key, JsonSchema> The parameters of each, by its name. */
    public array $schemas = [];

    /** @param iterable<mixed, mixed> $tools each a function's name, description and parameters, or those under `function` */
    public function __construct(iterable $tools)
    {
        /** @var mixed $tool */
        foreach (TaskInputs::keyed($tools) as $key => $tool) {
            $this->add(ChatJson::plain($tool, "tool '{$key}'"), "tool '{$key}'");
        }
    }

    private function add(mixed $tool, string $subject): void
    {
        // @mago-expect analysis:mixed-assignment(2)
        $function = $tool instanceof stdClass ? $tool->function ?? $tool : null;
        $name = $function instanceof stdClass ? $function->name ?? null : null;
        if (!is_string($name) || preg_match('/^' . self::NAME . '$/D', $name) !== 1) {
            throw new ArgumentException(
                "{$subject} needs a name of up to 128 letters, digits, dots, dashes and underscores, not "
                    . Show::value($name),
            );
        }
        $unknown = array_diff(array_keys(ChatJson::members($function)), self::KEYS);
        if ($unknown !== []) {
            $keys = implode(', ', $unknown);
            throw new ArgumentException(
                "{$subject} has the unknown key {$keys}; its JSON Schema goes under parameters",
            );
        }
        if (array_key_exists($name, $this->schemas)) {
            throw new ArgumentException("two tools are named '{$name}'");
        }
        $own = array_diff_key(ChatJson::members($function), [
            'type' => null,
        ]) + ['description' => '', 'parameters' => null];
        $this->schemas[$name] = new JsonSchema(
            in_array($own['parameters'], [null, []], true)
                ? ['type' => 'object', 'properties' => []]
                : $own['parameters'],
            "the parameters of the tool '{$name}'",
        );
        $own['parameters'] = $this->schemas[$name]->document;
        $this->definitions[] = ['type' => 'function', 'function' => ['name' => $name] + $own];
    }
}
